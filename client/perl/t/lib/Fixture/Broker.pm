package Fixture::Broker;

# A broker process on loopback.

use 5.020;
use warnings;
use autodie qw(open close mkdir fork chdir);

use File::Spec;
use File::Temp;
use POSIX       qw(WNOHANG);
use Time::HiRes qw(sleep);

my $RULE = <<'XML';
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:output method="text"/><xsl:param name="unit" select="'EUR'"/>
  <xsl:template match="/"><xsl:value-of select="concat(order/price, ' ', $unit)"/></xsl:template>
</xsl:stylesheet>
XML
my $SETTINGS = <<'XML';
<queues><queue name="small.>" max-messages="2"/><queue name="once.>" max-failures="1"/></queues>
<limits max-frame="8MiB"/>
XML

sub new {
    my ( $class, $settings, %files ) = @_;
    $settings //= q{};
    my $self = bless { dir => File::Temp->newdir, address => '127.0.0.1:0', owner => $$ }, $class;
    $self->{tls} = $settings =~ /<tls/x;
    mkdir $self->path('rules');
    %files = ( %files, 'rules/price.xsl' => $RULE, 'config.xml' => "<config>$SETTINGS$settings</config>" );
    for my $name ( keys %files ) {
        open my $file, '>', $self->path($name);
        print {$file} $files{$name};
        close $file;
    }
    return $self->start;
}

sub address     { return shift->{address} }
sub tls_address { return shift->{tls_address} }

sub path {
    my ( $self, $name ) = @_;
    return "$self->{dir}/$name";
}

sub start {
    my ($self) = @_;
    my $binary = File::Spec->rel2abs( $ENV{WOMP} );
    open my $log, '>', $self->path('log');
    if ( !( $self->{pid} = fork ) ) {
        chdir "$self->{dir}";
        POSIX::dup2( fileno $log, $_ ) for 1, 2;
        exec $binary, 'serve', '--listen', $self->{address}, qw(--http off --stomp off) or POSIX::_exit(1);
    }
    close $log;
    sleep 0.01 while !$self->_listening;
    return $self;
}

sub crash {
    my ($self) = @_;
    my $pid = delete $self->{pid} or return $self;
    kill KILL => $pid;
    waitpid $pid, 0;
    return $self;
}

sub _listening {
    my ($self) = @_;
    open my $file, '<', $self->path('log');
    my $log = join q{}, readline $file;
    close $file;
    die "the broker did not start: $log" if waitpid $self->{pid}, WNOHANG;
    ( $self->{tls_address} ) = $log =~ /transport=womps[ ]address=(\S+)/x;
    my ($address) = $log =~ /transport=womp[ ]address=(\S+)/x or return 0;
    $self->{address} = $address;
    return !$self->{tls} || $self->{tls_address};
}

sub DESTROY {
    my ($self) = @_;
    local $? = 0;
    return $self->{owner} == $$ && $self->crash;
}

1;
