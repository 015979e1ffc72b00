from data_helpers import load

print("value:", load())
