$(addsuffix .txt,result): train.sh
	sh train.sh > $@
