import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def loans():
    """Loans that go bad if they are long and unsecured, or if the borrower is young."""
    random = np.random.default_rng(0)
    rows = 600
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 70, rows),
            "months": random.integers(1, 9, rows) * 6,
            "security": random.choice(["none", "house", "car, van"], rows),
            "income": np.where(
                random.random(rows) < 0.1, np.nan, random.normal(30, 9, rows).round(2)
            ),
            "opened": pd.Timestamp("2023-01-01")
            + pd.to_timedelta(random.integers(700, size=rows), "D"),
        }
    )
    risk = -2.5 + 5 * ((frame.months > 24) & (frame.security == "none")) + 2.5 * (frame.age < 30)
    risk += 1.5 * (frame.opened > "2024-06-01") + 2 * frame.income.isna()
    return frame.assign(outcome=np.where(random.logistic(size=rows) < risk, "bad", "good"))


@pytest.fixture
def loans_csv(loans, tmp_path):
    loans.to_csv(tmp_path / "loans.csv", index=False)
    return tmp_path / "loans.csv"
