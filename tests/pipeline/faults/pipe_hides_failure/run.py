import sys

print("value: 0.5")
print(1 / int(sys.argv[1]))
