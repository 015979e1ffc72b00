out.txt: go.sh
	echo value: 0.5 > $@
