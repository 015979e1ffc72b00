python -c "import absent" 2>/dev/null
python run.py "$1" | tee log
echo done
