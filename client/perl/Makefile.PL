use 5.020;
use warnings;

use ExtUtils::MakeMaker;

WriteMakefile(
    NAME             => 'Net::WOMP',
    VERSION_FROM     => 'lib/Net/WOMP.pm',
    ABSTRACT_FROM    => 'lib/Net/WOMP.pm',
    AUTHOR           => 'The WOMP project',
    MIN_PERL_VERSION => '5.020',
    META_MERGE       => {
        'meta-spec' => { version => 2 },
        prereqs     => { runtime => { recommends => { 'IO::Socket::SSL' => '2.000' } } },
    },
);
