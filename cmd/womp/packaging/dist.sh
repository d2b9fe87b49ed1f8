#!/bin/sh
# Builds dist/: an archive for each platform, a Debian package for each Linux, and their checksums.
# usage: dist.sh VERSION OS/ARCH...   (from the project's root)
set -eu
version=$1
shift
here=cmd/womp/packaging
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
umask 022
rm -rf dist
mkdir -p dist "$stage/completion"
dist=$PWD/dist

build() {
	CGO_ENABLED=0 GOOS=$1 GOARCH=$2 go build -trimpath -ldflags "-s -w -X main.version=$version" -o "$3" ./cmd/womp
}

build "" "" "$stage/womp"
for shell in bash zsh fish; do
	"$stage/womp" completion $shell >"$stage/completion/womp.$shell"
done

archive() {
	mkdir -p "$stage/$name"
	build "$os" "$arch" "$stage/$name/"
	cp -R README.md docs testdata/rules testdata/orders "$stage/completion" "$stage/$name/"
	mkdir "$stage/$name/spec"
	cp spec/*.md "$stage/$name/spec/"
	if [ "$os" = windows ]; then
		git -C "$stage/$name" init -q
		git -C "$stage/$name" add .
		git -C "$stage/$name" archive --prefix="$name/" -o "$dist/$name.zip" "$(git -C "$stage/$name" write-tree)"
	else
		tar -C "$stage" -czf "$dist/$name.tar.gz" "$name"
	fi
}

debian_package() {
	from=$stage/$name root=$stage/$name-debian
	install -D "$from/womp" "$root/usr/bin/womp"
	install -D -m 644 "$here/womp.service" "$root/lib/systemd/system/womp.service"
	install -D -m 644 "$here/config.xml" "$root/etc/womp/config.xml"
	install -D -m 644 "$from/completion/womp.bash" "$root/usr/share/bash-completion/completions/womp"
	install -D -m 644 "$from/completion/womp.fish" "$root/usr/share/fish/vendor_completions.d/womp.fish"
	mkdir -p "$root/usr/share/doc/womp" "$root/DEBIAN"
	cp -R "$from/rules" "$root/etc/womp/"
	cp -R "$from/README.md" "$from/docs" "$from/spec" "$from/orders" "$from/completion" "$root/usr/share/doc/womp/"
	install "$here/debian/postinst" "$here/debian/prerm" "$root/DEBIAN/"
	sed "s/@VERSION@/$version/; s/@ARCH@/$arch/" "$here/debian/control" >"$root/DEBIAN/control"
	(cd "$root" && find etc -type f | sed 's,^,/,') >"$root/DEBIAN/conffiles"
	dpkg-deb --root-owner-group -Zgzip --build "$root" "$dist/womp_${version}_$arch.deb" >/dev/null
}

for platform in "$@"; do
	os=${platform%/*} arch=${platform#*/}
	name=womp-$version-$os-$arch
	archive
	if [ "$os" != linux ]; then
		continue
	elif command -v dpkg-deb >/dev/null; then
		debian_package
	else
		echo "left out the Debian package for $arch: there is no dpkg-deb" >&2
	fi
done

cd dist
if command -v sha256sum >/dev/null; then sha256sum womp*; else shasum -a 256 womp*; fi >SHA256SUMS
cat SHA256SUMS
