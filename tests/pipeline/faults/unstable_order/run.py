import os

unordered = os.listdir(".")
ordered = sorted(os.listdir("."))
print("value:", "".join(set("123456789")))
