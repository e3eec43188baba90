"""Where the files that earlier releases wrote are kept."""

from pathlib import Path

FIXTURES = Path(__file__).parent / "fixtures"
TABLE, CARD = str(FIXTURES / "clinic.csv"), str(FIXTURES / "model-v1-card.json")
