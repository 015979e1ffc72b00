make -s
cat out.txt
