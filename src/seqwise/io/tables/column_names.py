"""Words that are usual as the names of columns, whatever the task."""

LANGUAGE_NAMES = frozenset(
    (
        *("en", "eng", "english", "英文", "英语", "zh", "cmn", "chinese", "中文", "汉语"),
        *("de", "deu", "german", "deutsch", "fr", "fra", "french", "français", "es", "spa", "spanish", "español"),
        *("it", "ita", "italian", "italiano", "pt", "por", "portuguese", "português", "ru", "rus", "russian"),
        *("ja", "jpn", "japanese", "日文", "日语", "ko", "kor", "korean"),
    )
)
GENERAL_NAMES = frozenset(
    (
        *("text", "label", "id", "index", "name", "word", "phrase", "title", "headline", "description", "summary"),
        *("question", "answer", "query", "prompt", "response", "utterance", "remark", "note", "notes", "subject"),
        *("type", "kind", "class", "category", "tag", "group", "code", "status", "verdict", "value", "language"),
        *("date", "time", "timestamp", "author", "user", "speaker", "url"),
    )
)
