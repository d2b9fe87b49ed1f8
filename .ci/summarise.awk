# Cuts the output of `go test -v` down to a line a package, what failed, and what was left out and why.
/^=== (RUN|CONT|NAME|PAUSE) / { test = $3; next }
/^ *--- PASS: / { delete said[$3]; test = ""; passed++; next }
/^ *--- SKIP: / {
	reason = said[$3]
	gsub(/^.*\.go:[0-9]+: |\n$/, "", reason)
	left = left "left out " $3 ": " reason "\n"
	delete said[$3]; skipped++; next
}
/^ *--- FAIL: / { print; printf "%s", said[$3]; delete said[$3]; test = ""; failed++; next }
/^(PASS|FAIL)$/ || /^\? .*no test files/ { next }
/^(ok  |FAIL)/ {
	if (/^FAIL/) for (name in said) printf "%s", said[name] # a panic, a timeout or a build error
	broken = broken || /^FAIL/
	split("", said); test = ""
	print; fflush(); next
}
{ said[test] = said[test] $0 "\n" }
END {
	printf "%s%d passed, %d failed, %d skipped\n", left, passed, failed, skipped
	exit broken || !passed
}
