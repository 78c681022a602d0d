"""Files and Hub datasets as numbered rows."""
