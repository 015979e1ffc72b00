all: selftest sim
selftest:
	false
sim:
	@echo "echo value: $$((2 * 2))" >sim; chmod +x sim
