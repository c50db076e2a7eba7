"""Translate the few words by which loops in other languages name their counters, splits and figures."""

import re

# The usual word -> its forms, in lower case. A phrase comes before the words that it begins with.
_FOREIGN_WORDS = {
    "training finished": r"训练(?:完成|结束)|(?:학습|훈련) ?(?:완료|종료)(?=\W*+$)|обучение завершено"
    r"|entrenamiento (?:completado|finalizado|terminado)|treinamento (?:conclu[ií]do|finalizado)"
    r"|entra[iî]nement termin[eé]",
    "early stopping": r"早停(?=触发)|触发早停|조기 ?종료(?=\W*+$)|ранняя остановка",
    "lr": r"学习率|學習率|学習率|학습률",
    "step": r"训练次数|迭代次数|итерация|iteraci[oó]n|itera[cç][aã]o",
    "epoch": r"[eé]poca|[eé]poque|epoche|epoka|эпоха|에폭|에포크|エポック|(?:训练)?轮[次数]",
    "train": r"entrenamiento|treino|treinamento|entra[iî]nement|addestramento|treningow[aey]|e[gğ]itim"
    r"|(?:pe)?latih(?:an)?|huấn luyện|обучени[еия]|обучающей"
    r"|训练集?(?!完|结|停)|訓練集?|(?:학습|훈련)(?= ?(?:손실|정확도|loss|acc))",
    "val": r"validaci[oó]n|valida[cç][aã]o|validasi|validazione|validierung|walidac\w++|do[gğ]rulama|валидаци\w++"
    r"|验证集?|驗證集?|検証|검증",
    "test": r"prueba|teste|testow[aey]|(?:peng)?uji(?:an)?|kiểm tra|тесте|тестов\w++|тест"
    r"|测试集?|測試集?|テスト|테스트",
    "loss": r"p[eé]rdida|perda|perte|perdita|verlust|strata(?= [tw])|kay(?:b\u0131|\u0131p)|потер[ия]|лосс"
    r"|损失值?|損失|손실",
    "accuracy": r"exactitude?|acur[aá]cia|accuratezza|akurasi|genauigkeit|dokładność|do[gğ]rulu(?:k|[gğ]u)|độ chính xác"
    r"|[准正]确率|準確率|正解率|정확도",
    "best": r"mejor|melhor|meilleure?|migliore?|beste[rs]?|terbaik|en iyi|najlepsz\w++|лучш\w++"
    r"|最佳|最好的?|最优|最高|最良|최고|최적",
}
_FOREIGN_WORD = re.compile(
    "|".join(rf"(?<![a-z\u0430-\u044f])({forms})(?![a-z\u0430-\u044f])" for forms in _FOREIGN_WORDS.values())
)
_GERMAN_COMPOUND = re.compile(r"(training|validierung|test)s?-?(?=verlust|genauigkeit)")
_FULL_WIDTH_SIGNS = str.maketrans({"\N{FULLWIDTH COLON}": ":", "\N{FULLWIDTH COMMA}": ","})
# These words mean precision too. Beside a loss, and with no other score, they are the accuracy.
_ACCURACY_OR_PRECISION = re.compile(r"precisión|précision|precisão|точность|精度")
_OTHER_SCORE = re.compile(r"acc|f1|recall|rappel|sensibili|revoca|полнота|召回|再現")


def in_english(line: str) -> str:
    """Return the line, which is in lower case, with those words in English."""
    line = _GERMAN_COMPOUND.sub(r"\1 ", line.translate(_FULL_WIDTH_SIGNS))
    line = _FOREIGN_WORD.sub(_usual_word, line)
    if "loss" in line and not _OTHER_SCORE.search(line):
        line = _ACCURACY_OR_PRECISION.sub(" accuracy ", line)
    return line


def _usual_word(found: re.Match[str]) -> str:
    word = list(_FOREIGN_WORDS)[(found.lastindex or 1) - 1]
    return word if found[0][-1].isascii() else f" {word} "  # Chinese has no spaces
