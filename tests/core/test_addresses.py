import pytest

from xmsearch.core.addresses import redact, redact_address, without_login


@pytest.mark.parametrize(
    "login",
    ["ada:secret", "name@uni.edu:secret", "secret", "secret:", ":secret", "a:p@ss/secret", "a:se#c?ret", "a:[secret"],
)
@pytest.mark.parametrize("scheme", ["http", "postgresql+psycopg", "ray"])
def test_no_part_of_a_login_is_shown(scheme, login):
    address = f"{scheme}://{login}@host:5000/path"
    assert redact(f"cannot reach {address} now") == f"cannot reach {scheme}://***@host:5000/path now"
    assert without_login(address) == f"{scheme}://host:5000/path"


def test_a_whole_address_may_lack_a_scheme_or_hold_a_space():
    assert redact_address("ada:secret@head:6379") == "***@head:6379"
    assert redact_address("http://ada:my secret@host") == "http://***@host"


def test_secret_options_are_hidden():
    assert redact("https://host/x?access_token=a@b&page=2") == "https://host/x?access_token=***&page=2"


@pytest.mark.parametrize("text", ["sqlite:////home/ada@uni/mlflow.db", "http://[::1]:5000", "map@10 of ada@uni.edu"])
def test_what_holds_no_secret_stays(text):
    assert redact(text) == text
