// Runs on the audio thread, and hands the page 80 ms of 16-bit samples at a time.
registerProcessor("recorder", class extends AudioWorkletProcessor {
  chunk = new Int16Array(1280);
  filled = 0;
  sum = 0;
  count = 0;
  phase = 0;

  process([[samples = []]]) {
    // Firefox will not record at a rate other than the device's, so each 16 kHz sample is the mean of those in it.
    for (const sample of samples) {
      this.sum += sample;
      this.count += 1;
      if ((this.phase += 16000) < sampleRate) continue;
      const mean = Math.max(-1, Math.min(1, this.sum / this.count));
      for (; this.phase >= sampleRate; this.phase -= sampleRate) this.add(32767 * mean);
      this.sum = this.count = 0;
    }
    return true;
  }

  add(sample) {
    this.chunk[this.filled++] = sample;
    if (this.filled === this.chunk.length) {
      this.port.postMessage(this.chunk.slice());
      this.filled = 0;
    }
  }
});
