SELECT mark.*, {hash} AS hash FROM ({mark}) AS mark
