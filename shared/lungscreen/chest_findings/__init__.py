"""The rest of the chest: emphysema, coronary calcium, and what the reader assesses by eye."""
