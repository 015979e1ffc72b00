/usr/bin/python3 run.py
