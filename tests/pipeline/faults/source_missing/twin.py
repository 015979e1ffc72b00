import vendored

print("value:", vendored.X)
