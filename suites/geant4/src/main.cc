// mitpack-calorimeter PAIRS: simulates PAIRS electrons and PAIRS pions of 10 GeV with FTFP_BERT, on one thread.
#include "calorimeter.hh"

#include <FTFP_BERT.hh>
#include <G4Electron.hh>
#include <G4EmParameters.hh>
#include <G4HadronicParameters.hh>
#include <G4ParticleGun.hh>
#include <G4PionPlus.hh>
#include <G4Run.hh>
#include <G4RunManager.hh>
#include <G4VUserPrimaryGeneratorAction.hh>
#include <Randomize.hh>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr double BEAM = 10 * CLHEP::GeV;

struct Beam : G4VUserPrimaryGeneratorAction {
    G4ParticleGun gun;

    void GeneratePrimaries(G4Event *event) override { gun.GeneratePrimaryVertex(event); }
};

// A share of the beam's energy: its mean over many events, and its standard deviation in one event.
struct Expected {
    const char *name;
    double mean, spread;
};

// Another CPU's maths routines round differently and so give other showers. The limit is therefore statistical.
bool agrees(const Expected &expected, double energy, long events) {
    const double share = energy / (BEAM * events);
    const double limit = 0.02 * expected.mean + 5 * expected.spread / std::sqrt(events);
    std::printf("mitpack fact %s %.6f\n", expected.name, share);
    if (std::abs(share - expected.mean) <= limit)
        return true;
    std::printf("mitpack check failed %s is %.4f, not %.4f +- %.4f\n", expected.name, share, expected.mean, limit);
    return false;
}

// Energy is conserved, but for the part that breaks up nuclei, which is large for pions and rare for electrons. The
// other means are from 100 events of each kind, and the spreads are rounded up for the tails.
bool physics_holds(const Account &electrons, const Account &pions) {
    const auto total = [](const Account &account) { return account.lead + account.argon + account.escaped; };
    return agrees({"electron_energy_balance", 1, 0.01}, total(electrons), electrons.events) &&
           agrees({"electron_sampling_fraction", 0.189, 0.005}, electrons.argon, electrons.events) &&
           agrees({"pion_energy_balance", 0.824, 0.08}, total(pions), pions.events) &&
           agrees({"pion_response", 0.175, 0.02}, pions.argon, pions.events);
}

} // namespace

int main(int argc, char **argv) {
    char *rest = nullptr;
    const long pairs = argc == 2 ? std::strtol(argv[1], &rest, 10) : 0;
    if (pairs < 1 || pairs > 100'000'000 || *rest) {
        std::fputs("usage: mitpack-calorimeter PAIRS, a whole number from 1 to 100000000\n", stderr);
        return 2;
    }

    G4RunManager manager;
    manager.SetUserInitialization(new Calorimeter);
    manager.SetUserInitialization(new FTFP_BERT(0));
    G4EmParameters::Instance()->SetVerbose(0);
    G4HadronicParameters::Instance()->SetVerboseLevel(0);
    auto *beam = new Beam;
    auto *accountant = new Accountant;
    manager.SetUserAction(beam);
    manager.SetUserAction(accountant);
    manager.Initialize();
    G4Random::setTheSeed(2018);

    const auto shoot = [&](G4ParticleDefinition *particle, long events) {
        Account account;
        accountant->account = &account;
        beam->gun.SetParticleDefinition(particle);
        beam->gun.SetParticleEnergy(BEAM);
        beam->gun.SetParticlePosition({0, 0, CLHEP::um - Calorimeter::HALF_DEPTH});
        beam->gun.SetParticleMomentumDirection({0, 0, 1});
        manager.BeamOn(static_cast<int>(events));
        account.events = manager.GetCurrentRun()->GetNumberOfEvent();
        return account;
    };

    // The first run builds the physics tables, which is start-up.
    shoot(G4PionPlus::Definition(), 1);
    const auto start = std::chrono::steady_clock::now();
    const Account electrons = shoot(G4Electron::Definition(), pairs), pions = shoot(G4PionPlus::Definition(), pairs);
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;

    const long events = electrons.events + pions.events;
    std::printf("mitpack fact events %ld\n", events);
    // Two runs that differ in this did not do the same work.
    std::printf("mitpack setting Geant4 steps: %ld\n", electrons.steps + pions.steps);
    if (!physics_holds(electrons, pions))
        return 1;
    std::printf("mitpack metric rate %.9g events/s\nmitpack check passed\n", events / seconds.count());
    return 0;
}
