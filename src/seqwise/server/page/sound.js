// The microphone and the loudspeaker.

// Calls `hear` with each chunk of 16 kHz samples. Returns the function that stops.
export async function record(hear) {
  if (!navigator.mediaDevices) throw new Error("Browsers give the microphone only to localhost or HTTPS.");
  const stream = await navigator.mediaDevices.getUserMedia({ audio: { noiseSuppression: false, channelCount: 1 } });
  const context = new AudioContext();
  await context.audioWorklet.addModule("recorder.js");
  const recorder = new AudioWorkletNode(context, "recorder", { numberOfOutputs: 0 });
  recorder.port.onmessage = ({ data }) => hear(data);
  context.createMediaStreamSource(stream).connect(recorder);
  return () => {
    recorder.port.onmessage = null;
    for (const track of stream.getTracks()) track.stop();
    context.close();
  };
}

export function wavFile(chunks) {
  const size = 2 * chunks.reduce((total, chunk) => total + chunk.length, 0);
  const format = [new Uint32Array([16]), new Uint16Array([1, 1]), new Uint32Array([16000, 32000]), new Uint16Array([2, 16])];
  return new Blob(["RIFF", new Uint32Array([size + 36]), "WAVEfmt ", ...format, "data", new Uint32Array([size]), ...chunks]);
}

let playing;

export function play({ notes, steps_per_beat, tempo }) {
  playing?.close();
  playing = new AudioContext();
  const seconds = (step) => playing.currentTime + 0.1 + (60 * step) / steps_per_beat / tempo;
  for (const [start, end, pitch] of notes) {
    const tone = new OscillatorNode(playing, { type: "triangle", frequency: 440 * 2 ** ((pitch - 69) / 12) });
    const volume = new GainNode(playing, { gain: 0 });
    volume.gain.setTargetAtTime(0.12, seconds(start), 0.005).setTargetAtTime(0, seconds(end) - 0.03, 0.02);
    tone.connect(volume).connect(playing.destination);
    tone.start(seconds(start));
    tone.stop(seconds(end) + 0.2);
  }
}
