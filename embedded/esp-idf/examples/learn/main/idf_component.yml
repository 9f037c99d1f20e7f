dependencies:
  moonlet:
    path: ../../..
