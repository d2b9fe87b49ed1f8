#!/bin/sh
# Installs what dist.sh built for this machine, outside the checkout, and has each install sort an order.
# usage: check.sh VERSION   (from the project's root)
# The Debian package is unpacked. With WOMP_INSTALL_DEB=1, as root, it is installed for real and then purged.
set -eu
version=$1 project=$PWD os=$(go env GOOS) arch=$(go env GOARCH)
work=$(mktemp -d)
server='' installed=''
finish() {
	[ -z "$server" ] || kill "$server"
	[ -z "$installed" ] || dpkg --purge womp >/dev/null
	rm -rf "$work"
}
trap finish EXIT

fail() {
	echo "FAIL: $*" >&2
	exit 1
}

# sorts_an_order WHAT BINARY SERVE-FLAG...
sorts_an_order() {
	what=$1 womp=$2
	shift 2
	log=$(mktemp "$work/log.XXXXXX")
	"$womp" serve --listen 127.0.0.1:0 --http off --stomp off --data "$log.data" "$@" 2>"$log" &
	server=$!
	until address=$(sed -n 's/.*transport=womp address=//p' "$log") && [ -n "$address" ]; do
		kill -0 "$server" || fail "$what did not start: $(cat "$log")"
		sleep 0.1
	done
	"$womp" put orders --server "$address" '<orders><order><itemNumber>10</itemNumber></order><order><itemNumber>9</itemNumber></order></orders>' >/dev/null
	sorted=$("$womp" get orders --server "$address" --rule sortinvoice | tr -cd 0-9)
	kill "$server"
	wait "$server" || fail "$what did not stop cleanly: $(cat "$log")"
	server=''
	[ "$sorted" = 910 ] || fail "$what returned the items as $sorted"
	echo "ok: $what, $("$womp" --version)"
}

(cd dist && if command -v sha256sum >/dev/null; then sha256sum -c SHA256SUMS; else shasum -a 256 -c SHA256SUMS; fi) >/dev/null

cd "$work"
tar -xzf "$project/dist/womp-$version-$os-$arch.tar.gz"
cd "womp-$version-$os-$arch"
./womp --version | grep -qF "$version" || fail "the archive's binary does not name $version"
sorts_an_order "the archive" ./womp

cd "$work"
package=$project/dist/womp_${version}_$arch.deb
if [ "$os" != linux ] || [ ! -f "$package" ]; then
	echo "left out the Debian package: none was built for this machine"
elif [ "${WOMP_INSTALL_DEB:-}" = 1 ]; then
	! dpkg -s womp >/dev/null 2>&1 || fail "womp is installed already, and this check would remove it"
	dpkg -i "$package" >/dev/null
	installed=1
	sorts_an_order "the Debian package" /usr/bin/womp --config /etc/womp/config.xml
else
	dpkg-deb -x "$package" unpacked
	sorts_an_order "the Debian package, unpacked" unpacked/usr/bin/womp --config unpacked/etc/womp/config.xml --rules unpacked/etc/womp/rules
fi

git clone -q "file://$project" clone
make -s -C clone build
sorts_an_order "a clone" clone/womp --rules clone/testdata/rules

cp -R clone/cmd/womp/packaging/testdata/user .
cd user
go mod edit -require=github.com/wompmq/womp@v0.0.0 -replace=github.com/wompmq/womp=../clone
cp ../clone/go.sum .
CGO_ENABLED=0 go test -trimpath -vet=off -mod=mod . >"$work/user.log" 2>&1 || fail "another module's test: $(cat "$work/user.log")"
echo "ok: another module imports client and xslt, and embeds a server"
