"""The `mock_llm` fixture."""
