"""The backend of torch.compile. It rewrites Dynamo's graph, and gives the result to Inductor."""
