with open("out/run/m.txt", "w") as file:
    file.write("1")
print("value: 1")
