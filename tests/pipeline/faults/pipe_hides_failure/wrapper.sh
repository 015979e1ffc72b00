python run.py 0 2>&1 | tee log
