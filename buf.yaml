version: v2
lint:
  use: [STANDARD]
  except:
    # The protocol lives beside its Go package, and its messages are named for what they hold.
    - PACKAGE_DIRECTORY_MATCH
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_REQUEST_STANDARD_NAME
    - RPC_RESPONSE_STANDARD_NAME
