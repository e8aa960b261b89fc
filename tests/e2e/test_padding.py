import pytest
from harness import Shortlist


def test_one_padding_serves_several_routines(cli: Shortlist) -> None:
    advice = cli.json("pad", "transpose", "fft", "--problem", "m=50,n=20,batch=2", "--top-k", 1)
    multiple = advice["padding"]
    transpose, fft = (routine["advised"]["leading_dimensions"] for routine in advice["routines"])
    assert transpose == {"lda": -(-50 // multiple) * multiple, "ldb": -(-20 // multiple) * multiple}
    assert fft == {"stride": transpose["ldb"]}
    for routine in advice["routines"]:
        times = [measurement["time_ms"] for measurement in routine["measurements"]]
        losses = [measurement["loss"] for measurement in routine["measurements"]]
        assert losses == pytest.approx([time / min(times) - 1 for time in times])
    tried = {
        measurement["padding"]: measurement["leading_dimensions"]
        for measurement in advice["routines"][0]["measurements"]
    }
    assert (tried[1], tried[48]) == ({"lda": 50, "ldb": 20}, {"lda": 96, "ldb": 48})


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("pad reduce", "no leading dimension"),
        ("pad gemm fft --problem bacth=4", "'batch'?"),
        ("pad gemm --problem lda=2048", "leave out 'lda'"),
        ("pad gemm --device cpu --device abacus", "abacus"),
        ("tune gemm --device cpu --device 0", "only pad"),
    ],
)
def test_a_wrong_request_times_nothing(cli: Shortlist, command: str, words: str) -> None:
    assert words in cli.error(*command.split())
    assert cli.stored_trials() == 0
