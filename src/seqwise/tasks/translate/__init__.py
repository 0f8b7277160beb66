"""Turn one text into another: languages, transliteration, spelling to sound, dates."""
