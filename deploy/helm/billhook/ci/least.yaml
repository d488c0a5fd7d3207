existingSecret: billhook
settings:
  brand: { name: Acme, from: Acme <billing@acme.example> }
