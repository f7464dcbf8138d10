"""`fupan feishu`: a Feishu or Lark app that answers questions."""
