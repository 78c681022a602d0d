import pytest

from prefdesk.release.privacy.pii import sensitive_parts

# Made-up keys, put together here so that no scanner of source code takes them for real ones.
FILLER = "a1B2c3D4e5" * 4
FOUND = [
    ("e-mail address", "Write to {}.", "ana.b+lab@mail.example.org"),
    ("e-mail address", "请联系{}谢谢", "chen@example.cn"),
    ("e-mail address", "<a href='mailto:{}'>", "BEN@EXAMPLE.COM"),
    ("phone number", "Ring {} today.", "+44 20 7946 0958"),
    ("phone number", "Ring {}.", "+14155550132"),
    ("phone number", "Ring {}, please", "(415) 555-0132"),
    ("phone number", "Ring {}", "1-800-555-0199"),
    ("phone number", "{}", "415.555.0132"),
    ("phone number", "London: {}", "020 7946 0958"),
    ("phone number", "Appelez le {}.", "01 99 00 12 34"),
    ("phone number", "My phone number is {}.", "4155550132"),
    ("phone number", "Call me on {}", "555-0132"),
    ("phone number", "我的电话是{}。", "13800138000"),
    ("access key", "id {} here", "AKIA" + "ABCD2345" * 2),
    ("access key", "login('{}')", "hf_" + "abcdEFGHij" * 4),
    ("access key", "{}", "ghp_" + FILLER),
    ("access key", "KEY={}\n", "sk-proj-" + FILLER),
    ("access key", "{}", "xoxb-" + "1234-" * 4 + "abcd"),
    ("access key", "{}\nMIIE", "-----BEGIN RSA PRIVATE" + " KEY-----"),
    ("access key", '{{"api_key": "{}"}}', FILLER),
    ("access key", "Authorization: Bearer {}", FILLER),
    ("access key", "postgres://ana:{}@localhost/db", "not-a-real-1"),
]
HARMLESS = [
    "2024-01-02 at 10:30:00",
    "pi is 3.14159265358979 and e is +2.718281828",
    "1,234,567,890 or 1 234 567 890",
    "192.168.100.200 and version 10.200.300.4000",
    "ISBN 978-3-16-148410-0",
    "@property\ndef x(): return a@b.sum() + numpy@2.1.0",
    "logo@2x.png",
    "The telephone era, 1876-1915",
    "api_key = 'YOUR_API_KEY_GOES_RIGHT_HERE'",
    "a risk-assessment-for-the-year-2024 and sk-learn-is-a-library-for-models",
    "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    "1 1 2 3 5 8 13 21 34 55 89 144 233 377 610 987 1597",
]


@pytest.mark.parametrize(("kind", "sentence", "text"), FOUND)
def test_what_is_found(kind, sentence, text):
    whole = sentence.format(text)
    assert list(sensitive_parts(["nothing", whole])) == [(1, kind, whole.index(text), text)]


@pytest.mark.parametrize("text", HARMLESS)
def test_what_is_passed_over(text):
    assert list(sensitive_parts([text])) == []
