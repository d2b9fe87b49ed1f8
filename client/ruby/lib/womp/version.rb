# frozen_string_literal: true

module WOMP
  VERSION = "0.1.0"
end
