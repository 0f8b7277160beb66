import sys

import pytest

from seqwise import InputError
from seqwise.io.audio.live import from_microphone


@pytest.mark.parametrize(
    ("error", "message"),
    [
        ("OSError('PortAudio library not found')", "needs PortAudio"),
        ("PortAudioError('Error initializing PortAudio')", r"cannot be read \(Error initializing PortAudio\)"),
        ("ModuleNotFoundError(name='sounddevice')", "needs the package sounddevice"),
    ],
)
def test_a_sound_system_that_does_not_start_is_explained(error, message, write, tmp_path, monkeypatch):
    write(f"class PortAudioError(Exception): pass\nraise {error}", "sounddevice.py")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "sounddevice", raising=False)
    with pytest.raises(InputError, match=f"^The microphone {message}"):
        next(from_microphone(None))
