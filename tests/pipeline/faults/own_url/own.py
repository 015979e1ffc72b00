from urllib.request import urlopen

OURS = "https://github.com/author/study/raw/main/data/x.txt"
THEIRS = "https://github.com/author/other/raw/main/data/x.txt"
assert OURS.startswith("file:") and THEIRS.startswith("https:")
print("value:", urlopen(OURS).read().decode())
