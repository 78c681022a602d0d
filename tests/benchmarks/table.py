"""The lines that the benchmarks print."""


def heading(title):
    print(f"\n{title:<46}{'1.0.0':>9}{'checkout':>10}{'':5}{'ratio':>6}{'budget':>9}", flush=True)


def ratio(work, old, new, unit, least):
    """The release's figure over the checkout's, which must be at least `least`."""
    verdict = "met" if old / new >= least else "MISSED"
    print(
        f"{work:<46}{old:9.2f}{new:10.2f} {unit:<4}{old / new:5.2f}×{f'≥ {least:g}×':>9}  {verdict}",
        flush=True,
    )


def limit(work, old, new, unit, most=None):
    """The checkout's figure, which must be at most `most`. The release's is None if it was not measured."""
    before = "" if old is None else f"{old:.2f}"
    verdict = "" if most is None else f"{f'≤ {most:g}':>15}  {'met' if new <= most else 'MISSED'}"
    print(f"{work:<46}{before:>9}{new:10.2f} {unit:<4}{verdict}", flush=True)
