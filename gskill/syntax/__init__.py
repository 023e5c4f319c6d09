"""The one way to parse Python, JavaScript, TypeScript, Go and shell."""
