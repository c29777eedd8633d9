"""The test runners of Ruby and PHP."""

from troth.contract_verifier._checks.spec import Runner

RUNNERS = (
    Runner(
        name="rspec",
        command=r"rspec",
        summary=r"\d++ examples?, \d++ failures?.*",
        cues=(" example",),
        failed=r"\b(\d+) (?:failure|error)",
        ran=r"\b(\d+) example",
        skipped=r"\b(\d+) pending",
        ran_includes_skipped=True,
        one_summary=True,
        dry=r"--init",
        cosmetic=r"-f.*|-b|--(?:format=.*|fail-fast|backtrace|seed=.*|order=.*)",
        narrowing=r"(?:-e|--example)=.*|--only-failures",
        valued="-e --example -f --format -t --tag -r --require -I --seed --order",
    ),
    Runner(
        name="minitest",
        command=r"rails (?:test(?::(?:all|system|models|controllers|integration|units))?|t)",
        # Test::Unit counts tests where Minitest counts runs.
        summary=r"\d++ (?:runs|tests), \d++ assertions, \d++ failures, \d++ errors.*",
        cues=(" assertions, ",),
        failed=r"\b(\d+) (?:failures|errors)",
        ran=r"\b(\d+) (?:runs|tests)",
        skipped=r"\b(\d+) (?:skips|pendings|omissions)",
        ran_includes_skipped=True,
        one_summary=True,
        narrowing=r"(?:-n|--name)=.*",
        valued="-n --name --seed",
    ),
    Runner(
        name="phpunit or pest",
        command=r"(?:simple-)?phpunit(?:\.phar)?|paratest|pest|(?:artisan|sail|sail artisan) test",
        summary=r"OK \(\d++ tests?, \d++ assertions?\)|Tests: \d++, Assertions: \d++.*"
        r"|Tests: {2,}+\d++ [a-z]++(?:, \d++ [a-z]++)*+(?: \(\d++ assertions?\))? *+$",
        cues=("OK (", "Tests: "),
        failed=r"(?:Failures|Errors): (\d+)|\b(\d+) failed",
        ran=r"OK \((\d+)|Tests: (\d+), Assertions: [1-9]"
        r"|\b(\d+) (?:passed|failed|skipped|incomplete|todo|warn|deprec)",
        skipped=r"(?:Skipped|Incomplete): (\d+)|\b(\d+) (?:skipped|incomplete|todo)",
        ran_includes_skipped=True,
        one_summary=True,
        idle=r"No tests executed|INFO ++No tests found",
        dry=r"--list.*|--init|--generate-configuration|--migrate-configuration",
        cosmetic=r"--(?:testdox|no-coverage|stop-on-.*|parallel|compact|display-.*|no-progress)",
        narrowing=r"--(?:filter|testsuite|exclude-group)=.*",
        valued="--filter --testsuite --group --exclude-group -c --configuration --bootstrap",
    ),
)
