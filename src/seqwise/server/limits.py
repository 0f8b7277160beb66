"""What one request may ask for. `run` and Python take far more."""

JSON_BYTES, UPLOAD_BYTES = 2_000_000, 32_000_000
ITEMS, FILES = 1000, 16
CHARACTERS = 200_000  # in all the texts
SOUND_SECONDS = 900  # in all the files, or in one utterance
BEAM, BEAM_TIMES_SIZE = 64, 500_000  # The size is that of the texts, in characters.
SAMPLES, SAMPLE_LENGTH = 16, 2000
NEIGHBOURS = 1000

WAITING, WAITING_UPLOADS = 256, 32  # requests, for each model
CONNECTIONS = 1000
STREAMS, CHUNK_BYTES, IDLE_SECONDS = 200, 1 << 20, 300  # of live sound
