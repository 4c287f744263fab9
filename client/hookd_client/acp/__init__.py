"""`hookd acp`: a proxy on stdio between an editor and an agent that speak the Agent Client Protocol."""
