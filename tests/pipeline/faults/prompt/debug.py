import pdb

print("value: 1")
pdb.set_trace()
print("done")
