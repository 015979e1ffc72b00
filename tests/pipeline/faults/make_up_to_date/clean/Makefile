result.txt: model.txt
	cp model.txt result.txt

model.txt: train.sh
	sh train.sh > model.txt
