"""The words of a label, in one spelling, so that a table's and a log's can be compared."""

import re
import unicodedata
from functools import lru_cache

Words = tuple[str, ...]

_PHRASES = {
    r"root mean squared? error": "rmse",
    r"mean squared? error": "mse",
    r"mean absolute percentage error": "mape",
    r"mean absolute error": "mae",
    r"mean reciprocal rank": "mrr",
    r"mean average precision": "map",
    r"mean iou|m io u": "miou",
    r"io u": "iou",
    r"m ap": "map",
    r"n dcg": "ndcg",
    r"area under (?:the )?(?:roc )?curve|roc auc|auc roc|auroc": "auc",
    r"word error rate": "wer",
    r"negative log likelihood": "nll",
    r"exact match": "em",
    r"f 1|f (?:score|measure)": "f1",
    r"r 2|r squared": "r2",
    r"(?:standard deviation|std dev|stdev|stddev|sd)": "std",
    r"standard error|stderr|sem": "se",
    r"held out|hold out|holdout": "test",
    r"misclassification(?: rate| error)?|error rate": "error",
    r"this (?:work|paper|study)": "ours",
    r"w o|no|disable": "without",
    r"learning rate": "lr",
    r"end of training": "final",
    r"of the (?:network|model) on(?: the)?(?: \d+)?(?= test| train| val)": "on",
    r"top 1(?= err)": "",
    r"top 1|(?:acc|accuracy) 1": "accuracy",
    r"acc 5|accuracy 5": "top 5 accuracy",
    r"pre trained": "pretrained",
    r"fine tuned|fine tuning|finetuning|finetune": "finetuned",
}
_PHRASE = re.compile("|".join(rf"\b({pattern})\b" for pattern in _PHRASES))
_SAME = {
    word: meaning
    for meaning, others in {
        "accuracy": "acc accu accuracies accs",
        "error": "err",
        "precision": "prec",
        "recall": "rec",
        "perplexity": "ppl",
        "correlation": "corr",
        "validation": "val valid dev development",
        "train": "training",
        "test": "testing",
        "mean": "avg average averaged",
        "max": "maximum",
        "min": "minimum",
        "ours": "our proposed",
        "neighbor": "neighbour neighbours neighbors",
    }.items()
    for word in others.split()
}
_GREEK = re.compile("[α-ωΑ-Ω]")
_TOKEN = re.compile(r"\d+(?:\.\d+)?(?:e-?\d+)?|[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+|\+\+?")


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Fractions by nature, so that a value above 1 is a percentage.
BOUNDED = _set(
    "accuracy error f1 precision recall auc auprc ap map miou iou dice mrr ndcg hit em nmi ari "
    "bleu rouge meteor wer cer tpr fpr fdr fnr sensitivity specificity success ece mcc"
)
METRICS = BOUNDED | _set(
    "loss mse rmse mae mape nll perplexity r2 correlation pearson spearman kappa psnr ssim fid "
    "lpips reward return regret shd likelihood elbo bpd bpc silhouette purity modularity"
)
LOWER_IS_BETTER = _set(
    "error wer cer fpr fdr fnr ece loss mse rmse mae mape nll perplexity fid lpips regret shd "
    "bpd bpc"
)
SPLITS = _set("train validation test")
AGGREGATES = _set("mean median std se max min best worst")
QUALIFIERS = _set("macro micro weighted balanced robust relative normalized")
COSTS = _set(
    "time runtime second sec ms minute hour duration elapsed speed speedup throughput latency fps "
    "memory mb gb param parameter flop gflop mac eta took"
)
STEPS = _set("epoch ep step iter iteration it round batch episode generation update")
COUNTERS = STEPS | _set("fold run trial seed split repeat repetition instance rep")
# Words that say nothing of which number is meant.
FILLERS = _set(
    "the a an of on for in at is was are to by and over across from with using set data dataset "
    "final result score value metric overall total model method info evaluation eval performance "
    "achieved obtained reached percent pct rate classification classifier image sample example "
    "summary done finished after problem task benchmark approach algorithm"
)
DATASETS = _set(
    "mnist fmnist emnist kmnist cifar svhn imagenet stl celeba coco voc cityscape cora citeseer "
    "pubmed reddit ppi ogbn iri wine digit adult compa imdb sst mnli qnli qqp squad conll ptb "
    "wikitext librispeech movielen omniglot mutag protein diabete boston covertype"
)


@lru_cache(maxsize=2**16)
def words(text: str) -> Words:
    """`Test Acc.` and `test_accuracy` give the same. Digits and capitals start new words."""
    text = _GREEK.sub(_spelt, re.sub("[✗✘]", " without ", text))
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    spaced = " ".join(_TOKEN.findall(plain)).lower()
    meanings = list(_PHRASES.values())
    spaced = _PHRASE.sub(lambda found: meanings[(found.lastindex or 1) - 1], spaced)
    return tuple(map(_plain, spaced.split()))


def _spelt(letter: re.Match[str]) -> str:
    return f" {unicodedata.name(letter[0], 'x').split()[-1].lower().replace('lamda', 'lambda')} "


def _plain(word: str) -> str:
    if word[0].isdigit():
        return f"{float(word):.10g}"
    if word not in _SAME and len(word) > 3 and word != "ours":
        word = re.sub(r"(?<=ss)es$|(?<![su])s$", "", word)
    return _SAME.get(word, word)


def is_number(word: str) -> bool:
    return word[0].isdigit()


def names_metric(text: str) -> bool:
    return not METRICS.isdisjoint(words(text))
