with open("in/m.txt") as file:
    print("value:", file.read())
