# frozen_string_literal: true

require "test_helper"
require "openssl"

class SecurityTest < BrokerTest
  parallelize_me!

  PASSCODE = "pé<ar> @&"

  def tls_broker(name = "IP:127.0.0.1")
    key = OpenSSL::PKey::EC.generate("prime256v1")
    certificate = OpenSSL::X509::Certificate.new
    certificate.version = 2
    certificate.subject = certificate.issuer = OpenSSL::X509::Name.parse("/CN=womp")
    certificate.public_key = key
    certificate.not_before = Time.now - 3600
    certificate.not_after = Time.now + 3600
    certificate.add_extension(OpenSSL::X509::ExtensionFactory.new.create_extension("subjectAltName", name))
    own_broker('<tls cert="cert.pem" key="key.pem" listen="127.0.0.1:0"/>',
               files: { "cert.pem" => certificate.sign(key, "SHA256").to_pem, "key.pem" => key.to_pem })
  end

  def test_tls_carries_long_messages_and_heartbeats
    broker = tls_broker
    client = connect("womps://#{broker.tls_address}", ca_file: broker.path("cert.pem"), heartbeat: 2)
    body = Random.new(1).bytes(3_000_000)
    client.put(queue, body)
    assert(client.get(queue) { |message| sleep(5.2) && message.body == body })
    assert_empty @log
  end

  def test_an_untrusted_certificate_is_refused_unless_ssl_cert_file_names_it
    broker = tls_broker
    url = "womps://#{broker.tls_address}"
    assert_error(WOMP::ConnectionError, /certificate verify failed/) { connect(url) }
    assert_error(ArgumentError, /holds no PEM certificate/) { connect(url, ca_file: broker.path("config.xml")) }
    ruby("WOMP.connect.put('q', 'm')", env: { "WOMP_SERVER" => url, "SSL_CERT_FILE" => broker.path("cert.pem") })
    assert_equal ["m"], bodies("q", connect(broker.address))
  end

  def test_a_certificate_for_another_host_is_refused
    broker = tls_broker("DNS:other.example")
    assert_error(WOMP::ConnectionError, /does not match/) do
      connect("womps://#{broker.tls_address}", ca_file: broker.path("cert.pem"))
    end
  end

  def test_an_error_about_an_address_shows_no_passcode
    ["womp://u:sesame@", "womp://u:sesame,sesame@127.0.0.1", "womp://u:1,sesame@127.0.0.1"].each do |url|
      refute_match(/sesame/, assert_raises(ArgumentError) { WOMP.connect(url) }.message)
    end
  end

  def guarded_broker
    hash, = Open3.capture2(Broker::BINARY, "passwd", stdin_data: PASSCODE)
    rights = '<allow send="queue://q" receive="queue://q"/>'
    own_broker(%(<user name="billing" hash="#{hash.strip}">#{rights}</user>))
  end

  def test_login
    broker = guarded_broker
    assert_raises(WOMP::Unauthenticated) { connect(broker.address, login: "billing", passcode: "wrong") }
    client = connect(broker.address, login: "billing", passcode: PASSCODE)
    assert_raises(WOMP::Forbidden) { client.put("other", "m") }
    broker.restart
    client.put("q", "m")
    by_url = connect("womp://billing:p%C3%A9%3Car%3E%20%40%26@#{broker.address}")
    assert_equal ["m"], bodies("q", by_url)
    refute_match(/ar/, by_url.inspect)
  end

  def test_the_environment_gives_the_login_unless_the_program_does
    broker = guarded_broker
    env = { "WOMP_SERVER" => broker.address, "WOMP_LOGIN" => "billing", "WOMP_PASSCODE" => PASSCODE }
    program = "WOMP.connect.put('q', 'm'); begin; WOMP.connect(login: 'billing'); rescue => e; print e.code; end"
    assert_equal "unauthenticated", ruby(program, env: env)
    assert_equal ["m"], bodies("q", connect(broker.address, login: "billing", passcode: PASSCODE))
  end
end
