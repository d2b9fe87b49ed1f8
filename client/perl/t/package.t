#!perl
use 5.020;
use warnings;
use utf8;

use lib 't/lib';
use Test::More;
use Cwd                qw(getcwd);
use ExtUtils::Manifest qw(manicopy maniread);
use File::Temp;
use Pod::Checker qw(podchecker);

use Fixture qw(bodies broker client);

my $files = maniread;
is_deeply [ sort keys %{$files} ], [ sort qw(MANIFEST Makefile.PL), grep { -f } glob '{lib,t}/{*,*/*,*/*/*}' ],
  'MANIFEST lists the files';
cmp_ok podchecker( $_, \*STDERR, -quiet => 1 ), '<=', 0, "the POD of $_" for sort grep { /\Alib/x } keys %{$files};

subtest 'the distribution works where it is installed' => sub {
    my ( $dir, $checkout ) = ( File::Temp->newdir, getcwd );
    local $ExtUtils::Manifest::Verbose = 0;    ## no critic (ProhibitPackageVars)
    manicopy( $files, "$dir/source", 'cp' );
    local @ENV{qw(PERL PERL5LIB PERL_MM_OPT MAKEFLAGS WOMP_SERVER)} = ( $^X, q{}, q{}, q{}, broker->address );
    chdir $dir or die $!;
    is system( 'sh', '-ec', <<'SH' ), 0;
exec >log
(cd source && "$PERL" Makefile.PL && make dist) 2>&1
tar xzf source/Net-WOMP-*.tar.gz
(cd Net-WOMP-* && "$PERL" Makefile.PL INSTALL_BASE="$PWD/../installed" && make install)
rm -r source Net-WOMP-*
"$PERL" -Iinstalled/lib/perl5 -MNet::WOMP -e 'Net::WOMP->new->put( package => $INC{"Net/WOMP.pm"} )'
SH
    chdir $checkout or die $!;
    is_deeply bodies( client, 'package' ), ['installed/lib/perl5/Net/WOMP.pm'];
};

done_testing;
