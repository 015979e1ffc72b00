print("value:", input("How many? "))
