# frozen_string_literal: true

require_relative "lib/womp/version"

Gem::Specification.new do |spec|
  spec.name = "womp"
  spec.version = WOMP::VERSION
  spec.authors = ["The WOMP project"]
  spec.summary = "A client for the WOMP message broker"
  spec.description = "Queues, topics, transactions and request and reply, with reconnection that doubles no message."
  spec.required_ruby_version = ">= 3.1"
  spec.files = Dir.glob("{lib/**/*.rb,sig/**/*.rbs}", base: __dir__)
  spec.metadata["rubygems_mfa_required"] = "true"
end
