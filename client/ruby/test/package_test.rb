# frozen_string_literal: true

require "test_helper"

class PackageTest < BrokerTest
  parallelize_me!

  def command(*arguments, **options)
    output, status = Open3.capture2e(*arguments, **options)
    assert_predicate status, :success?, output
    output
  end

  def test_the_gem_works_where_it_is_installed
    Dir.mktmpdir do |home|
      gem = [RbConfig.ruby, "-rrubygems/gem_runner", "-e", "Gem::GemRunner.new.run(ARGV)"]
      command(*gem, "build", "womp.gemspec", "--output", "#{home}/womp.gem", chdir: ROOT)
      command(*gem, "install", "--local", "--no-document", "--install-dir", home, "womp.gem", chdir: home)
      program = <<~RUBY
        require "womp"
        WOMP.connect(ARGV[0]) { |womp| womp.put(ARGV[1], $LOADED_FEATURES.grep(%r{/womp\\.rb}).first) }
      RUBY
      elsewhere = { "GEM_HOME" => home, "RUBYLIB" => nil }
      command(elsewhere, RbConfig.ruby, "-e", program, SHARED.address, queue, chdir: home)
      installed = "#{File.realpath(home)}/gems/womp-#{WOMP::VERSION}"
      assert_equal ["#{installed}/lib/womp.rb"], bodies
      assert_path_exists "#{installed}/sig/womp.rbs"
    end
  end
end
