# frozen_string_literal: true

require "minitest/autorun"
require "open3"
require "timeout"
require "womp"
require_relative "support/broker"
require_relative "support/proxy"

Minitest.parallel_executor = Minitest::Parallel::Executor.new(4)

# Tests that share one broker, each with queues of its own.
class BrokerTest < Minitest::Test
  TIMEOUT = 30
  ROOT = File.expand_path("..", __dir__)
  SHARED = Broker.new
  Minitest.after_run { SHARED.remove }

  # Collects warnings.
  class Log < Thread::Queue
    alias warn push
  end

  def setup
    @cleanups = []
    @log = Log.new
  end

  def teardown = @cleanups.reverse_each(&:call)

  def queue = "#{self.class}.#{name}"

  def womp = @womp ||= connect

  def connect(servers = SHARED.address, **options)
    WOMP.connect(servers, logger: @log, **options).tap { |client| @cleanups << -> { client.close } }
  end

  def own_broker(...) = Broker.new(...).tap { |broker| @cleanups << -> { broker.remove } }

  def proxy(&script) = Proxy.new(SHARED.address, &script).tap { |proxy| @cleanups << -> { proxy.close } }

  def bodies(destination = queue, client = womp) = client.browse(destination).map(&:body)

  def take(destination = queue) = womp.get(destination, wait: TIMEOUT)

  def put_all(client, destination, all, **options)
    client.pipeline { |pipeline| all.each { |body| pipeline.put(destination, body.to_s, **options) } }
  end

  def with_timeout(&block) = Timeout.timeout(TIMEOUT, &block)

  def assert_error(type, pattern, &block) = assert_match(pattern, assert_raises(type, &block).message)

  # Runs a program with the library on its path, and returns what it prints.
  def ruby(program, *arguments, env: {})
    output, status = Open3.capture2e({ "WOMP_SERVER" => SHARED.address, **env }, RbConfig.ruby, "-I#{ROOT}/lib",
                                     "-rwomp", "-e", program, *arguments)
    assert_predicate status, :success?, output
    output
  end
end
